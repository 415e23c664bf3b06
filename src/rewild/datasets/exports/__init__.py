"""Dataset exports for YOLO-pose, DeepLabCut, SLEAP and MMPose."""
