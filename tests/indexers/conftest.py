import pytest

from tests.indexers.project import Project


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path.resolve())
    yield project
    project.repositories.close()
