"""setup.cfg describes the package."""

from setuptools import Distribution, setup


class WithDataFiles(Distribution):
    """An editable install asks by this name, which setuptools lacks, and would skip startup/."""

    def has_data(self) -> bool:
        return True


setup(distclass=WithDataFiles)
