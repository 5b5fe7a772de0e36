# docker compose up --build                            one server, on 127.0.0.1:8000
# docker compose --profile replicas up --build proxy   three replicas and an S3 store, on 127.0.0.1:8080
#
# FITWIRE_ settings go in a file named .env beside this one.

x-locked-down: &locked-down
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  # The queue's timeout plus the computation's, so that running requests can finish.
  stop_grace_period: 370s

x-fitwire: &fitwire
  <<: *locked-down
  build: .
  init: true
  env_file: [{path: .env, required: false}]
  # fitwire sizes its workers and its own memory limit from this.
  mem_limit: ${MEMORY:-8g}

x-store-key: &store-key
  AWS_ACCESS_KEY_ID: fitwire
  AWS_SECRET_ACCESS_KEY: ${STORE_SECRET:-only-for-the-internal-network}

services:
  fitwire:
    <<: *fitwire
    ports: ["127.0.0.1:${PORT:-8000}:8000"]
    # Uploads pass through /tmp. It is on disk, since a tmpfs would count against the memory limit.
    volumes: ["data:/data", /tmp]

  replica:
    <<: *fitwire
    profiles: [replicas]
    deploy: {replicas: "${REPLICAS:-3}"}
    environment:
      <<: *store-key
      AWS_EC2_METADATA_DISABLED: "true"
      FITWIRE_DATA_DIR: s3://fitwire/datasets?region=us-east-1&scheme=http&endpoint_override=store:8333
    volumes: [/tmp]
    networks: [default, storage]
    depends_on: [store]

  proxy:
    <<: *locked-down
    profiles: [replicas]
    image: nginx:1.28
    user: nginx
    entrypoint: [nginx, -p, /tmp, -e, stderr, -c, /etc/nginx/nginx.conf]
    ports: ["127.0.0.1:${PROXY_PORT:-8080}:8080"]
    volumes: ["./deploy/nginx.conf:/etc/nginx/nginx.conf:ro", /tmp]
    mem_limit: 512m
    depends_on: {replica: {condition: service_healthy}}

  # It keeps one copy of each dataset. SeaweedFS makes the bucket at the first upload.
  store:
    profiles: [replicas]
    image: chrislusf/seaweedfs:4.18
    command: [server, -dir=/data, -s3, -volume.max=0, -master.volumeSizeLimitMB=1024, -master.telemetry=false]
    environment: *store-key
    volumes: ["store:/data"]
    networks: [storage]
    mem_limit: 2g
    restart: unless-stopped

networks:
  storage: {internal: true}

volumes:
  data:
  store:
