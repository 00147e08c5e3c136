"""Stands for `paddle.base.core`: programs, graphs and passes, to inspect and edit.

An object that stands for part of a program keeps the program alive, and raises once that part is removed.
"""

from sampan import op_roles
from sampan._native import AttrType as AttrType
from sampan._native import BlockDesc as BlockDesc
from sampan._native import CPUPlace as CPUPlace
from sampan._native import CUDAPinnedPlace as CUDAPinnedPlace
from sampan._native import CUDAPlace as CUDAPlace
from sampan._native import Executor as Executor
from sampan._native import GlobalVarGetterSetterRegistry as GlobalVarGetterSetterRegistry
from sampan._native import Graph as Graph
from sampan._native import LoDTensor as LoDTensor
from sampan._native import LoDTensorArray as LoDTensorArray
from sampan._native import Node as Node
from sampan._native import OpDesc as OpDesc
from sampan._native import Operator as Operator
from sampan._native import Pass as Pass
from sampan._native import Place as Place
from sampan._native import ProcessMesh as ProcessMesh
from sampan._native import ProcessMeshDesc as ProcessMeshDesc
from sampan._native import ProgramDesc as ProgramDesc
from sampan._native import Property as Property
from sampan._native import Scalar as Scalar
from sampan._native import Scope as Scope
from sampan._native import SelectedRows as SelectedRows
from sampan._native import TensorDistAttr as TensorDistAttr
from sampan._native import VarDesc as VarDesc
from sampan._native import Variable as Variable
from sampan._native import XPUPlace as XPUPlace
from sampan._native import apply_pass as apply_pass
from sampan._native import build_adjacency_list as build_adjacency_list
from sampan._native import empty_var_name as empty_var_name
from sampan._native import get_all_op_names as get_all_op_names
from sampan._native import get_op_attrs_default_value as get_op_attrs_default_value
from sampan._native import get_op_slots as get_op_slots
from sampan._native import get_pass as get_pass
from sampan._native import globals as globals
from sampan._native import grad_original_var_name as grad_original_var_name
from sampan._native import grad_var_name as grad_var_name
from sampan._native import grad_var_suffix as grad_var_suffix
from sampan._native import graph_num as graph_num
from sampan._native import graph_safe_remove_nodes as graph_safe_remove_nodes
from sampan._native import has_circle as has_circle
from sampan._native import infer_types as infer_types
from sampan._native import kAutoParallelSuffix as kAutoParallelSuffix
from sampan._native import kEmptyVarName as kEmptyVarName
from sampan._native import kGradVarSuffix as kGradVarSuffix
from sampan._native import kNewGradSuffix as kNewGradSuffix
from sampan._native import kTempVarName as kTempVarName
from sampan._native import kZeroVarSuffix as kZeroVarSuffix
from sampan._native import op_support_gpu as op_support_gpu
from sampan._native import read_model as read_model
from sampan._native import save_model as save_model
from sampan._native import topology_sort as topology_sort

op_proto_and_checker_maker = op_roles
