"""Resolving a model's name to a folder. A Hugging Face Hub id is downloaded to the Hub's cache."""

import os
import re
from pathlib import Path

from inscope.errors import InscopeError, missing_extra
from inscope.storage import folder

HUB_ID = re.compile(
    r"(?P<repository>(?P<owner>\w[\w.-]{0,95})/\w[\w.-]{0,95})(?:@(?P<revision>\w[\w./-]*))?", re.ASCII
)


def hub_id(name: object) -> re.Match[str] | None:
    """Match `owner/name[@revision]`, unless `owner` is a folder, so that a mistyped path stays local."""
    match = HUB_ID.fullmatch(name) if isinstance(name, str) else None
    return match if match and not Path(match["owner"]).is_dir() else None


def locate(model: str | os.PathLike[str]) -> Path:
    """Return the model's folder. Only a Hub id uses the network, and offline it falls back on the cache."""
    if not (named := hub_id(model)):
        return Path(model)
    snapshot = _download(named, folder.MANIFEST, named["revision"]).parent
    for name in folder.listed(snapshot):
        _download(named, name, snapshot.name)  # pinned to the manifest's commit, in case of a new push
    return snapshot


def gated(kind: str, repository: str) -> str:
    return (
        f"The {kind} {repository!r} is gated. Accept its terms on its page of the Hugging Face Hub, then run "
        "`hf auth login` with that account."
    )


def _download(named: re.Match[str], file: str, revision: str | None) -> Path:
    try:
        from huggingface_hub import errors, hf_hub_download
    except ModuleNotFoundError as error:
        purpose = f"No model at {named[0]}: there is no such folder, and asking the Hugging Face Hub"
        raise InscopeError(missing_extra(purpose, error.name)) from None

    try:
        return Path(hf_hub_download(named["repository"], file, revision=revision))
    except errors.GatedRepoError as error:
        raise InscopeError(gated("model", named["repository"])) from error
    except (errors.HFValidationError, errors.RepositoryNotFoundError, errors.RevisionNotFoundError) as error:
        raise InscopeError(
            f"No model at {named[0]}: there is no such folder, and the Hugging Face Hub shows nothing of that "
            "name. Check the spelling; for a private model, run `hf auth login`."
        ) from error
    except errors.RemoteEntryNotFoundError as error:
        raise InscopeError(
            f"No model at {named[0]}: its Hub repository has no {file}. Upload the whole of a folder that "
            "`inscope train` wrote."
        ) from error
    except Exception as error:  # the Hub's client passes on whatever its transports raise
        raise InscopeError(
            f"No model at {named[0]}: there is no such folder, and it cannot be fetched from the Hugging Face "
            f"Hub ({type(error).__name__}). Check the spelling, the network and HF_HUB_OFFLINE."
        ) from error
