# Stable Diffusion, and YOLOv8-seg (AGPL-3.0) to check its images.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - accelerate>=1.1
      - av>=19.2
      - c3d>=0.6,<0.7
      - diffusers>=0.44
      - msgspec>=0.19
      - numpy>=2
      - onnxruntime>=1.32
      - opencv-python-headless>=5
      - pycocotools>=2.0.8
      - pyyaml>=6.0.1
      - torch>=2.9
      - torchvision>=0.24
      - tqdm>=4.66.3
      - transformers>=5.20,<6
      - ultralytics-opencv-headless>=8.4.190
