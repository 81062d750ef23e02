# From the repository's root: docker build -f deploy/Dockerfile -t qanat .
FROM python:3.11-slim

# Scripts of workflows leave orphans, and tini reaps them.
RUN apt-get update && apt-get install --yes --no-install-recommends tini && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir --constraint /source/constraints.txt '/source[all]' && rm -rf /source

RUN useradd --system --uid 10001 --create-home --home-dir /var/lib/qanat qanat
USER qanat
WORKDIR /var/lib/qanat
ENV QANAT_HOME=/var/lib/qanat
VOLUME /var/lib/qanat

EXPOSE 8080
ENTRYPOINT ["tini", "--", "qanat"]
CMD ["server", "--host", "0.0.0.0"]
