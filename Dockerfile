FROM python:3.15-slim

# Where torch comes from. The GPU worker leaves it empty, for PyPI's CUDA build.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --no-cache-dir ${TORCH_INDEX:+--index-url $TORCH_INDEX} torch torchvision

COPY . /source
RUN pip install --no-cache-dir /source && rm -r /source \
    && useradd --uid 10001 --create-home eyetoeye \
    && install -d -o eyetoeye -m 700 /data

USER 10001
ENV EYETOEYE_DATA_DIR=/data XDG_CACHE_HOME=/data/cache PYTHONUNBUFFERED=1
WORKDIR /data
EXPOSE 8000
ENTRYPOINT ["eyetoeye"]
CMD ["serve", "--host", "0.0.0.0"]
