# Training, evaluation and their report.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - av>=19.2
      - c3d>=0.6,<0.7
      - huggingface-hub>=1.31
      - jinja2>=3.1
      - lightning>=2.6.1,<3
      - matplotlib>=3.9
      - msgspec>=0.19
      - numpy>=2
      - opencv-python-headless>=5
      - pycocotools>=2.0.8
      - pyyaml>=6.0.1
      - roma>=1.5
      - safetensors>=0.8
      - scipy>=1.13
      - timm>=1.0.20
      - torch>=2.9
      - torchvision>=0.24
      - tqdm>=4.66.3
