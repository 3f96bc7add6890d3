"""Turns the pose of an arm into rotations of its joints, for 3D models and VMC alike.

All of it is about a left arm in the chest's space, as in `avatar.pose.Arm`: X is out, Y up and Z
forward, and the unit is the arm's length. With no rotation the arm is in VRM's T-pose: along X,
with the palm down and the thumb forward. A right arm is the mirror image.
"""
