# workflow_docs/settings.md explains every setting. A null takes the preset's value.
captures: simulator # or the path of your own sheet
results: results
# light, full or paper. The last two use ProPainter (non-commercial) and YOLOv8 (AGPL-3.0).
preset: light
device: auto
on_row_error: stop # or skip, which builds the datasets from the good rows

markers:
  diameter_mm: 14
  shutter: 0.5
keypoints:
  rename: {} # such as {LKNE: l_knee}
  exclude: [] # names or patterns; these markers are only inpainted
  flip_pairs: null # inferred, or such as [[l_knee, r_knee]]
  skeleton: null # inferred, or such as [[l_hip, l_knee]]
calibration:
  unit: auto # or mm, cm or m
align:
  method: picture # or given, which checks and corrects nothing
  up: auto
frames:
  min_in_view: 0.7
inpaint:
  # propainter_patches and propainter_frames are for non-commercial use only; patch_net is not.
  method: null
  model: propainter
  window: null
  long_side_px: 1280
  texture: null
segment:
  method: null # sam2_onnx, sam2 or sam
  model: null
  yolo: null # a model (AGPL-3.0), or none
  crop_px: 512
  key_frame_motion: null
  clean_plate: null
matte:
  method: null # band, vitmatte_tiles or vitmatte_frames
  model: hustvl/vitmatte-small-composition-1k
  erode_px: null
  dilate_px: null
background:
  method: null # photos or diffusion
  photos: null # a directory of your photos
  model: stable-diffusion-v1-5/stable-diffusion-v1-5
  prompts: []
  steps: 50
  yolo: null
  count: 1
  seed: 0
wild:
  decoys: null
  shadow: null
  match: null
output:
  image_format: jpg
  jpeg_quality: 95
splits:
  val: 0.15
  test: 0.15
pose: # a null takes the published value, or with the simulator the demo's
  models: null
  datasets: [lab, wild] # and clean
  root: null
  seeds: [0]
  input_px: null
  epochs: null
  patience: null
  batch: null
  rate: null
  rate_drops: null
  drop_by: 30
  warm_up_steps: 0
  colour_chance: 0.3
  box_jitter: 0.1
  rotate_deg: 0
  flip: false
animal3d:
  folder: null
  markers: null # such as {neck: withers, tail_base: sacrum, ...}
finetune:
  models: null
  starts: [pretrained, scratch]
  datasets: [wild] # and such as {annotations: coco/train.json, images: coco/train}
  tests: [wild]
  seeds: [0]
  input_px: null
  epochs: null
  patience: 0
  batch: null
  rate: null
  rate_drops: null
  drop_by: 10
  warm_up_steps: null
  colour_chance: 0
  box_jitter: 0.25
  rotate_deg: 40
  flip: true
kinematics:
  pose_model: null
  opensim_model: null
  scale: true
  low_pass_hz: 12
  min_confidence: 0.3
exports:
  dataset: wild
  formats: [yolo, deeplabcut, sleap, mmpose]
weights:
  folder: null
  pose: {} # such as {vitpose_b: my_coco_checkpoint.pth}
simulator:
  dogs: 4
  frames: 30
  width: 1280
  handler: true
  saturated: false
