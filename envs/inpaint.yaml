# ProPainter, which is for non-commercial use only.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - av>=19.2
      - c3d>=0.6,<0.7
      - msgspec>=0.19
      - numpy>=2
      - onnxruntime>=1.32
      - opencv-python-headless>=5
      - pycocotools>=2.0.8
      - pytorchcv>=0.0.74
      - pyyaml>=6.0.1
      - torch>=2.9
      - torchvision>=0.24
      - tqdm>=4.66.3
