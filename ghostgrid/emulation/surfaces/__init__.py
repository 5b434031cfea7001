"""The numbers of an emulator: parameters pass through a frame, a regressor and a warp."""
