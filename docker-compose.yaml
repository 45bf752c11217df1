# A Spark cluster, the engine, Redis and the scoring service. docs/how-to/cluster.md says how to use it.
name: lookback

x-lookback: &lookback
  build: .
  init: true
  restart: unless-stopped
  volumes:
    - workspace:/workspace

x-spark-secret: &spark-secret ${LOOKBACK_SPARK_SECRET:?Set it to a random secret}
x-online-store: &online-store redis://:${LOOKBACK_REDIS_PASSWORD:?Set it to a random secret}@redis:6379/0

x-spark-daemon: &spark-daemon
  SPARK_DAEMON_JAVA_OPTS: -Dspark.authenticate=true -Dspark.master.rest.enabled=false -Dspark.ui.killEnabled=false
  _SPARK_AUTH_SECRET: *spark-secret

x-health: &health
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 60s

services:
  master:
    <<: *lookback
    command: spark-class org.apache.spark.deploy.master.Master --host master --port 7077 --webui-port 8080
    environment: *spark-daemon
    healthcheck:
      <<: *health
      test: curl --fail --silent http://master:8080/json/

  worker:
    <<: *lookback
    command: spark-class org.apache.spark.deploy.worker.Worker spark://master:7077 --webui-port 8081 --work-dir /tmp/work
    environment: *spark-daemon
    deploy:
      replicas: 2
    depends_on:
      master: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: curl --fail --silent http://localhost:8081/json/

  engine:
    <<: *lookback
    command: lookback engine start --foreground
    environment:
      LOOKBACK_SPARK_MASTER: spark://master:7077
      LOOKBACK_SPARK_SECRET: *spark-secret
      LOOKBACK_EXECUTOR_MEMORY: ${LOOKBACK_EXECUTOR_MEMORY:-2g}
      LOOKBACK_ONLINE_STORE: *online-store
    stop_grace_period: 40s
    depends_on:
      worker: {condition: service_healthy}
      redis: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: lookback engine status

  redis:
    image: redis:7-bookworm
    user: redis
    restart: unless-stopped
    # The password comes in on standard input, where no process list shows it.
    command: [bash, -c, 'exec redis-server --port 6379 --appendonly yes - <<< "requirepass $$REDISCLI_AUTH"']
    environment:
      REDISCLI_AUTH: ${LOOKBACK_REDIS_PASSWORD}
    volumes:
      - redis:/data
    healthcheck:
      <<: *health
      test: redis-cli -p 6379 ping | grep PONG

  serve:
    <<: *lookback
    command: lookback serve --host 0.0.0.0 --port 8000
    environment:
      LOOKBACK_API_KEY: ${LOOKBACK_API_KEY:?Set it to a random secret of at least 16 characters}
      LOOKBACK_ONLINE_STORE: *online-store
    ports:
      - 127.0.0.1:8000:8000
    depends_on:
      # Docker fills a new volume from the first container that mounts it, and two must not do so at once.
      master: {condition: service_started}
      redis: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: curl --fail --silent http://localhost:8000/health

volumes:
  workspace:
  redis:
