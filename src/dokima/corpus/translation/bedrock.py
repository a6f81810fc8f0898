"""Amazon Bedrock's Converse API."""

from collections.abc import Collection
from functools import partial
from typing import Any

from dokima.core.errors import DokimaError, require_extra
from dokima.corpus.translation.calls import TIMEOUT_SECONDS, CallFailed, Ending, Reply, Request, TokenUsage
from dokima.corpus.translation.parameters import Parameters

# Converse has no stop reason for a model's own refusal: that comes as end_turn, for the checks to find.
_ENDINGS: dict[str, Ending] = {
    "end_turn": "complete",
    "stop_sequence": "complete",
    "guardrail_intervened": "filtered",
    "content_filtered": "filtered",
}


class Bedrock:
    via = "Amazon Bedrock's Converse API"

    def __init__(self, model: str, region: str | None, concurrency: int) -> None:
        require_extra("bedrock", "boto3")
        import boto3
        from botocore.config import Config
        from botocore.exceptions import BotoCoreError

        # botocore's own retries would be calls that the spending cap never sees.
        config = Config(
            retries={"total_max_attempts": 1}, read_timeout=TIMEOUT_SECONDS, max_pool_connections=concurrency
        )
        self._model, self._parameters = model, Parameters("temperature")
        try:
            self.client: Any = boto3.Session().client("bedrock-runtime", region_name=region, config=config)
        except BotoCoreError as error:
            raise DokimaError(f"Bedrock: {error} Check --region and your AWS settings.") from None

    def ask(self, request: Request) -> Reply:
        return self._parameters.ask(partial(self._send, request))

    def _send(self, request: Request, avoided: Collection[str]) -> Reply:
        from botocore import exceptions

        sampling = {} if "temperature" in avoided else {"temperature": request.temperature}
        try:
            response = self.client.converse(
                modelId=self._model,
                system=[{"text": request.system}],
                messages=[{"role": "user", "content": [{"text": request.user}]}],
                inferenceConfig={"maxTokens": request.most.output, **sampling},
            )
        except exceptions.ClientError as error:
            raise CallFailed(str(error), error.response["ResponseMetadata"]["HTTPStatusCode"]) from None
        except exceptions.ConnectionError as error:
            raise CallFailed(str(error), 503) from None
        except exceptions.HTTPClientError as error:
            raise CallFailed(str(error), None) from None
        except exceptions.BotoCoreError as error:  # credentials that are missing or have expired
            raise CallFailed(str(error), 401) from None
        try:
            # Reasoning comes in blocks of its own, which have no "text".
            texts = [block["text"] for block in response["output"]["message"]["content"] if "text" in block]
            used = TokenUsage(response["usage"]["inputTokens"], response["usage"]["outputTokens"])
            return Reply("".join(texts), _ENDINGS.get(response["stopReason"], "cut off"), used)
        except KeyError as error:
            raise CallFailed(f"the answer is not Converse's: it has no {error}", 200) from None
