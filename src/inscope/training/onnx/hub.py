"""Finding an encoder's files: in a folder, in the Hugging Face cache, or on the Hub."""

from contextlib import suppress
from pathlib import Path

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, LocalEntryNotFoundError

from inscope.errors import InscopeError


def fetch(encoder: str, file: str, advice: str = "Check the encoder's name.") -> Path:
    """The path of one of an encoder's files. The network is used only for a file that is not cached."""
    if Path(encoder).is_dir():
        path = Path(encoder, file)
        if not path.is_file():
            raise InscopeError(f"The encoder folder {encoder!r} has no {file}. {advice}")
        return path
    try:
        with suppress(LocalEntryNotFoundError):
            return Path(hf_hub_download(encoder, file, local_files_only=True))
        return Path(hf_hub_download(encoder, file))
    except HFValidationError as error:
        raise InscopeError(f"Unknown encoder {encoder!r}: it is neither a folder nor a Hub name.") from error
    except (HfHubHTTPError, LocalEntryNotFoundError) as error:
        if _is_denied_or_missing(error) or _is_denied_or_missing(error.__cause__):
            raise InscopeError(
                f"Unknown encoder {encoder!r}: it is not a folder, and the Hugging Face Hub gives no {file} "
                f"under that name. {advice}"
            ) from error
        raise InscopeError(
            f"The encoder {encoder!r} is not cached, and the Hugging Face Hub cannot be reached. "
            "Check the network connection and HF_HUB_OFFLINE, or give a folder as the encoder."
        ) from error


def _is_denied_or_missing(error: BaseException | None) -> bool:
    return isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403, 404)
