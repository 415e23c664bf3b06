# Joint angles.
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
      - opencv-python-headless>=5
      - opensim>=4.6
      - pycocotools>=2.0.8
      - pyyaml>=6.0.1
      - tqdm>=4.66.3
