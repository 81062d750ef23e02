# Two masters and three workers on one machine, for trying a cluster out:
#   STORE_PASSWORD=... QANAT_AUTH=admin:... docker compose -f deploy/compose.yaml up --build
name: qanat

x-node: &node
  build: {context: .., dockerfile: deploy/Dockerfile}
  environment:
    QANAT_STORE: postgresql://qanat:${STORE_PASSWORD:?choose a password of letters and digits for the store}@store/qanat
    QANAT_AUTH: ${QANAT_AUTH:?choose user:password for the REST API}
  depends_on:
    store: {condition: service_healthy}
  # A drained node exits with 0, and stays down.
  restart: on-failure
  stop_grace_period: 30s

x-master: &master
  <<: *node
  healthcheck:
    test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8080/health', timeout=5)"]
    interval: 15s
    start_period: 30s

services:
  store:
    image: postgres:17
    environment:
      POSTGRES_USER: qanat
      POSTGRES_PASSWORD: ${STORE_PASSWORD}
    volumes: [store:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, qanat]
      interval: 2s
      retries: 30
    restart: unless-stopped

  master-1:
    <<: *master
    command: [server, --cluster, --host, 0.0.0.0, --name, master-1]
    ports: ["127.0.0.1:8080:8080"]
    volumes: [master-1:/var/lib/qanat]

  master-2:
    <<: *master
    command: [server, --cluster, --host, 0.0.0.0, --name, master-2]
    ports: ["127.0.0.1:8081:8080"]
    volumes: [master-2:/var/lib/qanat]

  worker:
    <<: *node
    command: [worker, --slots, "8"]
    deploy: {replicas: 3}

volumes:
  store:
  master-1:
  master-2:
