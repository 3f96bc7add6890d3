"""A LiveKit agent with a face. Start it on as many machines as you need: LiveKit shares out rooms.

pip install ".[livekit]" livekit-plugins-openai
export LIVEKIT_URL=... LIVEKIT_API_KEY=... LIVEKIT_API_SECRET=... OPENAI_API_KEY=...
python examples/livekit_worker.py start
"""

from livekit.agents import Agent, AgentServer, AgentSession, JobContext, cli
from livekit.plugins import openai

from avatar.integrations.livekit import AvatarSession

server = AgentServer()


@server.rtc_session()
async def talk(ctx: JobContext):
    session = AgentSession(llm=openai.realtime.RealtimeModel())
    avatar = AvatarSession("maya")
    await avatar.start(session, room=ctx.room)
    await session.start(Agent(instructions="You are Maya, warm and brief."), room=ctx.room)
    session.generate_reply(instructions="Greet the user.")


if __name__ == "__main__":
    cli.run_app(server)
