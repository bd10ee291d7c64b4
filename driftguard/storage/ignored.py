"""Files and folders that systems and network drives keep for themselves."""

import re

_OF_DRIVES = re.compile(
    r"[#@~$](recycle|recycle\.bin|snapshots?)"  # Synology, QNAP, Asustor, NetApp, Windows
    r"|@(eaDir|sharebin|sharesnap|tmp|Recently-Snapshot|Transcode|__thumb|Syno\w+)"
    r"|@GMT-[\d.-]+"  # the previous versions of an SMB share
    r"|Network (Recycle Bin( \d+)?|Trash(es)? Folder)|_NAS_Recycle_\w+|DfsrPrivate"
    r"|__MACOSX|System Volume Information|lost\+found",
    re.IGNORECASE,
)
# Only as drives spell them, since a class of images may be called "recycle bin".
_PLAIN_WORDS = re.compile(r"RECYCLE[RD]|Recycle Bin( - .+)?|trashbox|Temporary Items|FOUND\.\d{3}")


def is_visible(name: str) -> bool:
    return not (name.startswith(".") or _OF_DRIVES.fullmatch(name) or _PLAIN_WORDS.fullmatch(name))
