import pytest

from avatar import AvatarError
from avatar.live import Settings


def test_options_override_a_file_as_windows_saves_it(tmp_path):
    path = tmp_path / "my café.toml"
    path.write_bytes('\ufeffvoice = "cedar"\r\n\r\ninstructions = "Sé breve."\r\n'.encode())
    settings = Settings.load(path, voice="marin", instructions=None)
    assert settings == Settings(voice="marin", instructions="Sé breve.")


@pytest.mark.parametrize(
    "line", ['api_key = "sk-secret"', 'transport = "sip"', "idle_timeout_s = nan", "version = 2"]
)
def test_a_bad_setting_is_named_without_its_value(tmp_path, line):
    path = tmp_path / "settings.toml"
    path.write_text(line)
    with pytest.raises(AvatarError, match=line.split()[0]) as error:
        Settings.load(path)
    assert "secret" not in str(error.value)
