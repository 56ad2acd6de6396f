# See docs/deployment.md. POSTGRES_PASSWORD has no default: put it in a file called .env beside this one.
name: eyetoeye

x-eyetoeye: &eyetoeye
  build: .
  init: true
  # A run that names a weights file goes only to workers with the host name that queued it.
  hostname: eyetoeye
  restart: unless-stopped
  environment:
    EYETOEYE_DATABASE_URL: postgresql://eyetoeye@database/eyetoeye
    # Apart from the URL, so that it can hold any character.
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    EYETOEYE_PUBLIC_URL: ${DOMAIN:+https://$DOMAIN}
    # The web service is reached only through the proxy, or from this machine.
    EYETOEYE_TRUSTED_PROXIES: "*"
  volumes:
    - data:/data
  depends_on:
    database:
      condition: service_healthy

x-worker: &worker
  <<: *eyetoeye
  command: worker
  # Participants' requests come first: other services have 1024.
  cpu_shares: 64
  healthcheck:
    test: [CMD, eyetoeye, worker, --check]
    interval: 60s
    timeout: 30s
    start_period: 120s

services:
  database:
    image: postgres:17
    user: postgres
    restart: unless-stopped
    command: postgres -c max_connections=200
    environment:
      POSTGRES_USER: eyetoeye
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=eyetoeye]
      interval: 5s
      retries: 12

  web:
    <<: *eyetoeye
    command: serve --host 0.0.0.0 --no-worker --processes 2
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 15s
      start_period: 60s

  worker: *worker

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build:
      context: .
      args:
        TORCH_INDEX: ""
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: 1, capabilities: [gpu] }

  proxy:
    profiles: [https]
    build:
      dockerfile_inline: |
        FROM caddy:2
        RUN chown -R 10001 /data /config
        USER 10001
    restart: unless-stopped
    command: caddy reverse-proxy --from ${DOMAIN:-localhost} --to web:8000
    ports:
      - 80:80
      - 443:443
    volumes:
      - certificates:/data
    depends_on:
      web:
        condition: service_healthy
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "443"]
      interval: 30s

volumes:
  certificates:
  data:
  database:
