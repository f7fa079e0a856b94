# `sh deploy/configure.sh DOMAIN` writes the .env that this needs. See docs/deploying.md.
name: tminus

x-service: &service
  restart: unless-stopped
  logging:
    driver: local

x-check: &check
  interval: 10s
  timeout: 5s
  retries: 6
  start_period: 2m

x-storage-keys: &storage-keys
  AWS_ACCESS_KEY_ID: tminus
  AWS_SECRET_ACCESS_KEY: ${STORAGE_SECRET:?run deploy/configure.sh first}

x-tminus: &tminus
  <<: *service
  build: .
  # Reaps children and passes signals on. A worker then finishes the mail or the step that it is at.
  init: true
  stop_grace_period: 45s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    <<: *storage-keys
    AWS_ENDPOINT_URL: http://storage:8333
    AWS_REGION: us-east-1
    TMINUS_ARTIFACTS_URL: s3://tminus
    TMINUS_DATABASE_URL: postgresql://tminus:${DATABASE_PASSWORD:?run deploy/configure.sh first}@postgres:5432/tminus
    TMINUS_SECRET_KEY: ${TMINUS_SECRET_KEY:?run deploy/configure.sh first}
    TMINUS_PUBLIC_URL: ${TMINUS_PUBLIC_URL:?run deploy/configure.sh first}
    TMINUS_LOG_LEVEL: ${TMINUS_LOG_LEVEL:-info}
    # Only the proxy and this machine reach the web app, and the proxy replaces these headers.
    FORWARDED_ALLOW_IPS: "*"
  # Any other variable of docs/running.md can be added there.
  env_file: .env
  depends_on:
    postgres: {condition: service_healthy}
    storage: {condition: service_healthy}

services:
  web:
    <<: *tminus
    command: [tminus, serve, --host, 0.0.0.0, --port, "8714", --no-worker, --no-links]
    ports: ["127.0.0.1:8714:8714"]
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8714/readyz')"]

  worker:
    <<: *tminus
    command: [tminus, worker]
    deploy:
      replicas: ${WORKERS:-2}
    healthcheck:
      <<: *check
      test: [CMD-SHELL, "find /data/worker.alive -mmin -1 | grep -q ."]

  postgres:
    <<: *service
    image: postgres:17
    # Each web or worker process may use up to 36 connections.
    command: [postgres, -c, port=5432, -c, max_connections=300, -c, shared_buffers=256MB, -c, work_mem=16MB]
    shm_size: 512mb
    environment:
      POSTGRES_USER: tminus
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?run deploy/configure.sh first}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      <<: *check
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=tminus]

  storage:
    <<: *service
    image: chrislusf/seaweedfs:4.18
    # Only its S3 port asks for a key, so the others stay inside the container.
    command:
      - server
      - -dir=/data
      - -s3
      - -s3.port=8333
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -volume.max=0
      - -master.volumePreallocate=false
      - -master.volumeSizeLimitMB=256
      - -master.telemetry=false
    environment: *storage-keys
    volumes: ["artifacts:/data"]
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]

  # Catches mail instead of sending it, but only while TMINUS_SMTP_URL names it.
  mail:
    <<: *service
    image: axllent/mailpit:v1.30.1
    environment:
      MP_SMTP_BIND_ADDR: 0.0.0.0:1025
      MP_UI_BIND_ADDR: 0.0.0.0:8025
      MP_UI_AUTH: tminus:${MAIL_CATCHER_PASSWORD:?run deploy/configure.sh first}
      MP_DISABLE_VERSION_CHECK: "true"
      MP_SMTP_DISABLE_RDNS: "true"
    ports: ["127.0.0.1:8025:8025"]
    healthcheck:
      <<: *check
      test: [CMD, /mailpit, readyz]

  proxy:
    <<: *service
    image: caddy:2.11
    profiles: [https]
    command: [caddy, run, --config, /etc/caddy/Caddyfile]
    environment:
      TMINUS_PUBLIC_URL: ${TMINUS_PUBLIC_URL:?run deploy/configure.sh first}
    ports: ["80:80", "443:443"]
    volumes: ["./deploy/Caddyfile:/etc/caddy/Caddyfile:ro", "certificates:/data"]
    depends_on:
      web: {condition: service_healthy}
    healthcheck:
      <<: *check
      test: [CMD, nc, -z, 127.0.0.1, "443"]

volumes:
  database:
  artifacts:
  certificates:
