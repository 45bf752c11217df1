FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install -y --no-install-recommends openjdk-17-jre-headless libgomp1 procps curl \
    && rm -rf /var/lib/apt/lists/*

COPY . /tmp/lookback
RUN pip install --no-cache-dir --constraint /tmp/lookback/constraints.txt '/tmp/lookback[database,delta,fad,iceberg,lstm,mlflow,redis]' \
    && rm -rf /tmp/lookback \
    && useradd --create-home --uid 1000 lookback \
    && lookback init /workspace \
    && chown -R lookback /workspace

USER lookback
WORKDIR /workspace
CMD ["lookback", "--help"]
