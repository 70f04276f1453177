# Waypost on one Docker host. docs/deployment.md says how to make `.env` and `master.key`.
name: waypost

x-environment: &environment
  WAYPOST_URL: ${WAYPOST_URL:?Set it in .env to the address that people and agents use}
  WAYPOST_MASTER_KEY_FILE: /run/secrets/master_key
  WAYPOST_SEALS_DIR: /var/lib/waypost-seals
  DATABASE_URL: postgres://waypost_app:${WAYPOST_APP_PASSWORD:?Set it in .env}@postgres/waypost
  CELERY_BROKER_URL: redis://:${REDIS_PASSWORD:?Set it in .env}@redis:6379/0

x-waypost: &waypost
  image: waypost
  pull_policy: never
  env_file:
    - path: waypost.env
      required: false
  environment: *environment
  secrets: [master_key]
  volumes:
    - seals:/var/lib/waypost-seals
    - backups:/var/lib/waypost-backups
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_started}

services:
  # The only service that is given the owner's password.
  migrate:
    <<: *waypost
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [migrate]
    environment:
      <<: *environment
      DATABASE_URL: postgres://waypost_owner:${WAYPOST_OWNER_PASSWORD:?Set it in .env}@postgres/waypost
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *waypost
    command: [web, --host, 0.0.0.0]
    # For the TLS proxy on this host.
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python3, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      timeout: 8s
      start_period: 30s

  worker:
    <<: *waypost
    command: [worker]

  beat:
    <<: *waypost
    command: [beat]

  postgres:
    image: postgres:17
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
      WAYPOST_OWNER_PASSWORD: ${WAYPOST_OWNER_PASSWORD:?Set it in .env}
      WAYPOST_APP_PASSWORD: ${WAYPOST_APP_PASSWORD:?Set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
      - ./roles.sql:/docker-entrypoint-initdb.d/roles.sql:ro
    healthcheck:
      # Over TCP, which stays closed until roles.sql has run.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, postgres]
      interval: 5s
      start_period: 60s
    shm_size: 256mb
    restart: unless-stopped

  redis:
    image: redis:7
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?Set it in .env}"]
    restart: unless-stopped

secrets:
  master_key:
    file: master.key

volumes:
  backups:
  database:
  seals:
