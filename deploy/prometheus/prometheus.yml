# A sample. Make the token with: qanat token create prometheus --role read > qanat.token
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: qanat # Some rules select by this name.
    scheme: https
    authorization:
      credentials_file: qanat.token
    tls_config:
      ca_file: qanat-ca.pem # Leave it out if a public authority issued the servers' certificates.
    static_configs:
      # Every server, and each worker that has a --port.
      - targets: [qanat-1.example.com:8080, qanat-2.example.com:8080]
