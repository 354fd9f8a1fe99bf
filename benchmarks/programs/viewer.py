"""A model for Earmark that only describes what it was given, as moviepy_loop.py does."""

import json

from earmark import Accepts, Request


class Viewer:
    accepts = Accepts(frames=8)

    def __call__(self, request: Request) -> str:
        images, sound = request.frames[0].images, request.audio[0].samples
        pixels = images[:, 20::40, 20::40, 1].ravel().tolist()
        return json.dumps({"shape": images.shape, "pixels": pixels, "samples": len(sound)})
