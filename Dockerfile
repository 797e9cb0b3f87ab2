# Serves the model that is mounted at /model. See docs/serving.md.
FROM python:3.13-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv --without-pip /opt/inscope \
    && pip wheel --no-cache-dir --no-deps --wheel-dir dist . \
    && pip --python /opt/inscope/bin/python install --no-cache-dir --no-deps -r requirements-serve.txt dist/*.whl
# Further packages, such as the parsers of numbers and dates, which come with their dependencies.
ARG EXTRA=""
RUN [ -z "$EXTRA" ] || pip --python /opt/inscope/bin/python install --no-cache-dir --constraint constraints.txt $EXTRA

FROM python:3.13-slim
COPY --from=build /opt/inscope /opt/inscope
ENV PATH=/opt/inscope/bin:$PATH
# The user is a number, so that Kubernetes can tell that it is not root.
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --start-period=60s --timeout=10s CMD ["python", "-c", \
    "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health'); assert c.getresponse().status == 200"]
ENTRYPOINT ["inscope", "serve", "/model", "--host", "0.0.0.0"]
