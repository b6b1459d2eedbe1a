import pytest

from tests.support.fake_ray import fake_ray


@pytest.fixture
def ray():
    with fake_ray() as ray:
        yield ray
