# One container with the embedded database. From the checkout, after `orchestrate setup`:
#   docker compose -f deploy/compose.yml up -d --build
name: orchestrate

services:
  orchestrate:
    build: ..
    image: orchestrate
    restart: unless-stopped
    env_file: ../.env
    # These win over the file, whose values may be meant for the host.
    environment:
      HOST: 0.0.0.0
      PORT: "3000"
      ORCHESTRATE_DATA_DIR: /data
    # For a reverse proxy on this machine, which provides HTTPS.
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - data:/data
    # Docker's defaults forbid the user namespaces and the /proc that each sandbox makes for itself.
    security_opt:
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
      - no-new-privileges=true
    cap_drop:
      - ALL
    mem_limit: 12g
    pids_limit: 16384
    # Runs under way are handed back within 25 seconds.
    stop_grace_period: 30s

volumes:
  data:
