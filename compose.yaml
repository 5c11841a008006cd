services:
  midline:
    build: .
    # Named, so that a container without its GPU fails instead of using the CPU.
    command: [serve, --device, cuda]
    init: true
    restart: unless-stopped
    ports: ["8080:8080"]
    volumes: [data:/data]
    # The test itself is the image's.
    healthcheck:
      interval: 30s
      start_period: 30m
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: 1, capabilities: [gpu] }

volumes:
  data:
