import pytest

from tests.compat.releases import RELEASES

assert RELEASES, "No release is recorded, so these tests would check nothing."


@pytest.fixture(scope="session", params=RELEASES, ids=lambda release: release.folder.name)
def release(request):
    return request.param


@pytest.fixture
def sample(release, tmp_path):
    return release.copy_sample(tmp_path / "sample")
