FROM python:3.11-slim AS build
# For the encoder tier too: --build-arg EXTRAS=serve,encoder
ARG EXTRAS=serve
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY src src
RUN python -m venv /opt/dokima && /opt/dokima/bin/pip install --no-cache-dir ".[$EXTRAS]"

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home dokima
COPY --from=build /opt/dokima /opt/dokima
ENV PATH=/opt/dokima/bin:$PATH
USER 10001
WORKDIR /home/dokima
EXPOSE 8000
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000, timeout=5); c.request('GET', '/health'); assert c.getresponse().status == 200"]
ENTRYPOINT ["dokima"]
# This address needs DOKIMA_API_KEY: without it the server refuses to start.
CMD ["serve", "--host", "0.0.0.0"]
