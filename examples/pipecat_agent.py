"""A Pipecat voice agent with a face.

    pip install ".[pipecat]" "pipecat-ai[runner,webrtc]"
    OPENAI_API_KEY=... python examples/pipecat_agent.py -t webrtc

Then open the address that it prints.
"""

import os

from pipecat.frames.frames import LLMRunFrame
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import LLMContextAggregatorPair
from pipecat.runner.utils import create_transport
from pipecat.services.openai.live.llm import OpenAILiveLLMService
from pipecat.transports.base_transport import TransportParams
from pipecat.workers.runner import WorkerRunner

from avatar.integrations.pipecat import AvatarProcessor


async def bot(runner_args):
    avatar = AvatarProcessor("maya")
    params = TransportParams(
        audio_in_enabled=True, audio_out_enabled=True, **avatar.transport_params
    )
    transport = await create_transport(runner_args, {"webrtc": lambda: params})
    voice = OpenAILiveLLMService(api_key=os.environ["OPENAI_API_KEY"])
    user, assistant = LLMContextAggregatorPair(LLMContext())
    worker = PipelineWorker(
        Pipeline([transport.input(), user, voice, avatar, transport.output(), assistant])
    )

    @transport.event_handler("on_client_connected")
    async def begin(transport, client):
        await worker.queue_frame(LLMRunFrame())

    @transport.event_handler("on_client_disconnected")
    async def finish(transport, client):
        await worker.cancel()

    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    await runner.run()


if __name__ == "__main__":
    from pipecat.runner.run import main

    main()
