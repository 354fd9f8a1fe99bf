"""Write 40 s of a moving test pattern and a tone: 720p at 30 frames a second, H.264 and AAC."""

import sys

import av

_DURATION_S = 40
_FRAME_RATE = 30
_KEYFRAME_EVERY_S = 2


def main(path: str) -> None:
    with av.open(path, "w") as container:
        options = {"preset": "veryfast", "g": str(_KEYFRAME_EVERY_S * _FRAME_RATE)}
        pictures = container.add_stream("libx264", _FRAME_RATE, options, width=1280, height=720)
        sound = container.add_stream("aac", 44_100, layout="mono")
        sources = {pictures: f"testsrc2=size=1280x720:rate={_FRAME_RATE}", sound: "sine=frequency=440"}
        for stream, source in sources.items():
            with av.open(f"{source}:duration={_DURATION_S}", format="lavfi") as made:
                for frame in made.decode():
                    if stream is pictures:
                        frame.pict_type = 0  # or else every picture would become a keyframe
                    container.mux(stream.encode(frame))
            container.mux(stream.encode(None))


if __name__ == "__main__":
    main(sys.argv[1])
