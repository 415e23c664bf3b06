# The weights rule, with every library that fetches its own models.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - accelerate
      - av>=19
      - c3d>=0.6,<0.7
      - diffusers>=0.44
      - huggingface-hub
      - numpy>=2
      - onnx
      - onnxruntime>=1.23
      - onnxscript
      - opencv-python-headless>=4.10
      - pycocotools>=2.0.8
      - pytorchcv>=0.0.74
      - pyyaml
      - segment-anything
      - torch>=2.9
      - torchvision
      - tqdm
      - transformers>=5.20,<6
      - ultralytics-opencv-headless>=8.4.190
