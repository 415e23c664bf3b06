# The weights rule of the light preset, which converts SAM 2.1 to ONNX.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - av>=19.2
      - c3d>=0.6,<0.7
      - huggingface-hub>=1.31
      - msgspec>=0.19
      - numpy>=2
      - onnx>=1.18
      - onnxruntime>=1.32
      - onnxscript>=0.7
      - opencv-python-headless>=5
      - pycocotools>=2.0.8
      - pyyaml>=6.0.1
      - torch>=2.9
      - torchvision>=0.24
      - tqdm>=4.66.3
      - transformers>=5.20,<6
