# Ray's head and workers. BASE needs bash and Python 3.11 or later.
ARG BASE=docker.io/library/python:3.11-slim
FROM $BASE
USER root
RUN useradd --uid 1000 --create-home ray && python3 -m venv /opt/corpusmill
ENV PATH=/opt/corpusmill/bin:$PATH

COPY worker-requirements.txt /tmp/
RUN pip install --no-cache-dir --no-deps --requirement /tmp/worker-requirements.txt
COPY *.whl /tmp/
RUN pip install --no-cache-dir --no-deps /tmp/*.whl

USER 1000
WORKDIR /home/ray
# Kernels are compiled for this level of CPU, and not for the builder's own, so that every node can load them.
ARG CPU=x86-64-v3
ENV HOME=/home/ray HF_HOME=/home/ray/models NUMBA_CACHE_DIR=/home/ray/kernels NUMBA_CPU_NAME=$CPU NUMBA_CPU_FEATURES=""
RUN python -m corpusmill.text.warm_up && python -m corpusmill.media.warm_up

# Models to bake in, as a recipe's sections: "{tokenize: true, language: {model: lid.176}}".
ARG MODELS=""
COPY bake_models.py /tmp/
RUN python /tmp/bake_models.py "$MODELS"
