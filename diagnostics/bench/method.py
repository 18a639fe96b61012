"""The reference training's settings. Changing one that affects speed makes a new workload version."""

import math

WORKLOAD = "cnn-v1"
IMAGE_SHAPE = (32, 32, 3)
CLASSES = 10
BATCH_SIZE = 128
BATCHES = 8
LEARNING_RATE = 0.1
EPOCH_IMAGES = 50_000

LOSS_TARGET = math.log(CLASSES) / 2
# A healthy training is well under the target by then, so missing it is a fault and not slowness.
LEARNING_STEPS = 10
RECORDED_STEPS = 32
TIME_CAP_SECONDS = 15
UPDATE_TOLERANCE = 0.01

DESCRIPTION = (
    "Every backend trains the same small convolutional network (10 million multiply-adds an image) from the "
    f"same weights, in float32 and in batches of {BATCH_SIZE}. The 32x32 colour images are generated, not "
    "photographs, and are already on the device. A training is verified when its loss falls below "
    f"{LOSS_TARGET:.2f}, and one step's weight update on each of two networks matches a float64 calculation "
    f"within {UPDATE_TOLERANCE:.0%}, layer by layer. Speed is the median of blocks of steps after a warm-up, "
    f"spread is their interquartile range, and an epoch is estimated for {EPOCH_IMAGES:,} images."
)
