"""One player's folders, and everything in them. Nothing is created before it is needed."""

import os
from functools import cached_property
from pathlib import Path
from typing import Self

import platformdirs

from pawnbridge.store.database import Database
from pawnbridge.store.games import Games
from pawnbridge.store.invitations import Invitations
from pawnbridge.store.resume_state import ResumeStates
from pawnbridge.store.settings import Settings, change_settings, load_settings
from pawnbridge.store.vault import Vault
from pawnbridge.support.text import MAX_NAME_CHARS, printable

DEFAULT_NAME = "Player"


class Home:
    def __init__(self, folder: Path | None = None) -> None:
        """Uses the given folder, else PAWNBRIDGE_HOME, else the platform's own."""
        chosen = folder or os.environ.get("PAWNBRIDGE_HOME")
        platform = platformdirs.PlatformDirs("pawnbridge", appauthor=False)
        self.folder = Path(chosen or platform.user_data_dir).expanduser()
        self.settings_path = Path(chosen or platform.user_config_dir).expanduser() / "settings.toml"
        self.database_path = self.folder / "games.sqlite3"
        self.vault = Vault(self.folder / "keys")
        self._settings_stamp: int | None = None

    @cached_property
    def settings(self) -> Settings:
        return load_settings(self.settings_path)

    def reload_settings(self) -> bool:
        """Returns whether they changed. A file that is now wrong raises once; the old ones stand."""
        stamp = self.settings_path.stat().st_mtime_ns if self.settings_path.exists() else 0
        if stamp == self._settings_stamp:
            return False
        before, self._settings_stamp = self.settings, stamp
        self.settings = load_settings(self.settings_path)
        return self.settings != before

    def change_settings(self, **changes: object) -> None:
        self.settings = change_settings(self.settings_path, **changes)

    @property
    def player_name(self) -> str:
        return printable(self.settings.name, MAX_NAME_CHARS) or DEFAULT_NAME

    @cached_property
    def database(self) -> Database:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return Database(self.database_path)

    @cached_property
    def games(self) -> Games:
        return Games(self.database)

    @cached_property
    def invitations(self) -> Invitations:
        return Invitations(self.database)

    @cached_property
    def resume_states(self) -> ResumeStates:
        return ResumeStates(self.database)

    def for_another_thread(self) -> "Home":
        """The same folders. A connection to the database serves one thread only."""
        other = Home(self.folder)
        other.settings_path = self.settings_path
        return other

    def close(self) -> None:
        if "database" in vars(self):
            self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
