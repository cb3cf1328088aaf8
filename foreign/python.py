"""The interpreter's own frames."""

import sys

frame_at = sys._getframe  # so many calls up from the caller
frames_by_thread = sys._current_frames
