"""A LiveKit agent with a face. Start it on as many machines as you need: LiveKit shares out rooms.

pip install ".[livekit]" livekit-plugins-openai
export LIVEKIT_URL=... LIVEKIT_API_KEY=... LIVEKIT_API_SECRET=... OPENAI_API_KEY=...
python examples/livekit_worker.py start
"""

from livekit.agents import Agent, AgentServer, AgentSession, JobContext, cli
from livekit.agents.voice.room_io import RoomOptions, TextOutputOptions
from livekit.plugins import openai

from avatar.integrations.livekit import AvatarGenerator

server = AgentServer()


@server.rtc_session()
async def talk(job: JobContext):
    avatar = AvatarGenerator("maya")
    job.add_shutdown_callback(avatar.aclose)
    session = AgentSession(llm=openai.realtime.RealtimeModel())
    await avatar.start(session, job.room)
    await session.start(
        Agent(instructions="You are Maya, a warm and brief assistant."),
        room=job.room,
        room_options=RoomOptions(text_output=TextOutputOptions(next_in_chain=avatar.words)),
    )
    session.generate_reply(instructions="Greet the user.")


if __name__ == "__main__":
    cli.run_app(server)
