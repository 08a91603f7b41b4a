# Elasticsearch and the service. docs/service.md has the steps.
name: storyreel

services:
  elasticsearch:
    image: elasticsearch:9.2.0
    environment:
      discovery.type: single-node
      ELASTIC_PASSWORD: ${ELASTIC_PASSWORD:?set it to a new password for Elasticsearch}
      xpack.security.enabled: "true"
      xpack.security.http.ssl.enabled: "false"
      ES_JAVA_OPTS: -Xms1g -Xmx1g
    volumes:
      - elasticsearch:/usr/share/elasticsearch/data
    networks: [cluster]
    healthcheck:
      test: ["CMD-SHELL", 'curl -sf -u "elastic:$$ELASTIC_PASSWORD" "http://127.0.0.1:9200/_cluster/health?wait_for_status=yellow"']
      interval: 10s
      timeout: 35s
      start_period: 2m
    restart: unless-stopped

  storyreel:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    init: true
    environment:
      STORYREEL_TOKEN: ${STORYREEL_TOKEN:?set it to a new token, such as from openssl rand -hex 16}
      STORYREEL_ELASTICSEARCH: http://elasticsearch:9200
      STORYREEL_ELASTICSEARCH_USER: elastic
      STORYREEL_ELASTICSEARCH_PASSWORD: ${ELASTIC_PASSWORD}
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - type: bind
        source: ${VIDEOS:?set it to the folder of videos}
        target: /videos
        read_only: true
      - data:/data
      - cache:/cache
    # The default network is for the published port and the models' first download.
    networks: [default, cluster]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    depends_on:
      elasticsearch:
        condition: service_healthy
    restart: unless-stopped

networks:
  cluster:
    internal: true

volumes:
  elasticsearch:
  data:
  cache:
