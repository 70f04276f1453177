# Build from the root of the checkout: docker build --file deploy/Dockerfile --tag waypost .
ARG BASE=python:3.11-slim-trixie

FROM ${BASE} AS build
COPY . /source
RUN python3 -m venv /opt/waypost \
    && /opt/waypost/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM ${BASE}
# `waypost backup` runs pg_dump, which must be at least as new as the server. This one is 17.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends postgresql-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/waypost --no-create-home waypost \
    && install --directory --owner waypost --group waypost --mode 700 \
        /var/lib/waypost /var/lib/waypost-seals /var/lib/waypost-backups
COPY --from=build /opt/waypost /opt/waypost

ENV PATH=/opt/waypost/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    WAYPOST_DATA_DIR=/var/lib/waypost
USER 10001:10001
WORKDIR /var/lib/waypost
VOLUME /var/lib/waypost
EXPOSE 8000
ENTRYPOINT ["waypost"]
CMD ["up", "--host", "0.0.0.0"]
