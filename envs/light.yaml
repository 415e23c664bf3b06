# The jobs of the light preset. None needs torch.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - av>=19
      - c3d>=0.6,<0.7
      - numpy>=2
      - onnxruntime>=1.23
      - opencv-python-headless>=4.10
      - pycocotools>=2.0.8
      - pydantic>=2.8
      - pyyaml
      - tqdm
