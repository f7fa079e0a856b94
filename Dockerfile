FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY pyproject.toml requirements.lock ./
RUN uv venv /app && uv pip install --python /app --compile-bytecode --constraints requirements.lock --requirements pyproject.toml
COPY README.md LICENSE ./
COPY tminus tminus
RUN uv pip install --python /app --compile-bytecode --no-deps .

FROM python:3.11-slim
RUN useradd --create-home --uid 10001 tminus && install -d -o tminus -m 700 /data
COPY --from=build /app /app
ENV PATH=/app/bin:$PATH TMINUS_HOME=/data
USER tminus
VOLUME /data
EXPOSE 8714
CMD ["tminus", "serve", "--host", "0.0.0.0"]
