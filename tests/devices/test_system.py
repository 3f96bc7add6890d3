import pytest

from avatar.devices import system
from avatar.devices.card import open_card
from avatar.errors import AvatarError
from tests.conversation import avatar

NAMES = ["Desk USB 2", "Café headset", "Café headset (calls)"]


@pytest.fixture(autouse=True)
def devices(monkeypatch):
    present = [{"name": name, "id": None} for name in NAMES]
    monkeypatch.setattr(system, "_devices", lambda kind: present)
    return present


@pytest.mark.parametrize(("choice", "index"), [(2, 1), (" 3", 2), ("usb", 0), ("CAFÉ HEADSET", 1)])
def test_a_device_is_chosen_by_number_or_name(choice, index):
    assert system.SystemSpeaker(choice).name == NAMES[index]


@pytest.mark.parametrize(("choice", "problem"), [("0", "No"), ("tv", "No"), ("café", "More than")])
def test_a_wrong_choice_lists_the_devices(choice, problem):
    result = avatar("mic", "--microphone", choice)
    assert result.exit_code == 1
    for part in (f"Error: {problem}", "--microphone", "1  Desk USB 2"):
        assert part in result.output


def test_avatar_devices_lists_both_kinds():
    output = avatar("devices").output
    assert output.count("2  Café headset") == 2
    assert "--speaker" in output


def test_with_no_speaker_the_card_is_silent_and_says_so(devices, caplog):
    devices.clear()
    with open_card() as card:
        assert card.status == ""
    assert "plays silently" in caplog.text


def test_no_microphone_is_an_error(devices):
    devices.clear()
    with pytest.raises(AvatarError, match="has no microphone"), open_card(listen=True):
        pass
