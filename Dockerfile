FROM python:3.13-slim

RUN useradd --create-home --uid 10001 service \
    && install --directory --owner service /app /data /opt/venv
USER 10001
ENV PATH=/opt/venv/bin:$PATH ENVIRONMENT=production GREAT_AI_HOME=/data PYTHONUNBUFFERED=1

COPY --chown=service pyproject.toml README.md LICENSE /home/service/source/
COPY --chown=service great_ai /home/service/source/great_ai
RUN python -m venv /opt/venv && pip install --no-cache-dir /home/service/source

WORKDIR /app
VOLUME /data
EXPOSE 6060
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:6060/health', timeout=5)"]
CMD ["great-ai", "serve", "app.py", "--host", "0.0.0.0"]
