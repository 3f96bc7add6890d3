"""Send a talking face over a WebRTC connection, and save what the far end sees.

    python examples/aiortc_tracks.py [seen.png]

Both ends are in this process. In your app, the offer comes from a browser.
"""

import asyncio
import sys

from avatar import Face
from avatar.integrations.tracks import FaceTracks
from avatar.resources import asset
from avatar.rtc import Peer
from avatar.sources.media import Media


async def answer(connection, offer, face):
    """All that a server does. `connection` may be any RTCPeerConnection."""
    FaceTracks(face).add_to(connection)
    await connection.setRemoteDescription(offer)
    await connection.setLocalDescription(await connection.createAnswer())
    return connection.localDescription


async def main(path="seen.png"):
    server, viewer = Peer(loopback=True), Peer(loopback=True)
    viewer.addTransceiver("audio", "recvonly")
    video = viewer.addTransceiver("video", "recvonly")
    await viewer.setLocalDescription(await viewer.createOffer())
    with Face("maya", size=(512, 512), real_time=True) as face:
        await viewer.setRemoteDescription(await answer(server, viewer.localDescription, face))
        for sound in Media(asset("demo/agent.opus")):
            face.speak(sound.samples, sound.rate)
        while (picture := await video.receiver.track.recv()).time < 2.5:
            pass
        picture.to_image().save(path)
        await viewer.close()
        await server.close()
    print("Wrote", path)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
