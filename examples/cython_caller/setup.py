from Cython.Build import cythonize
from setuptools import setup

# Cython finds fastehmm/capi.pxd in the installed package, and there is nothing to link.
setup(ext_modules=cythonize("cython_caller.pyx"))
