"""Subject detection, tracking and keypoint prediction on unlabeled images."""
