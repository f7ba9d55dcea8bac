"""How things look: the house style, explorers, templates, and the pictures that suit any kernel."""

from gpukit.draw._arguments import FILL_IT_IN, fault_caption, kernel_name, require_trace, tile_kernel_names
from gpukit.draw._banks import bank_picture, banks, worst_request
from gpukit.draw._costs import costs
from gpukit.draw._display import Picture, display_html, display_picture, notebook_shell
from gpukit.draw._explorer import Control, explore, gpu_menu
from gpukit.draw._figure import COUNTED, LABELLED, LEGEND_BELOW, axis, figure, panel_title, rows_axis, stepped_colours
from gpukit.draw._limits import PANELS, limiter_in_words, limits_panel, time_unit
from gpukit.draw._loads import global_loads, loads
from gpukit.draw._machine import machine, sheet_here, tensor_cores
from gpukit.draw._profile import Profile, compare, profile, profile_of, show_comparison
from gpukit.draw._program import gpukit_run
from gpukit.draw._race import fault, race
from gpukit.draw._ring import ring
from gpukit.draw._rung_source import rung_source
from gpukit.draw._speeds import as_predicted
from gpukit.draw._steps import steps
from gpukit.draw._text import listing, paragraph, quoted, render
from gpukit.draw._verdict import FAULT_NAMES, LOOKS, verdict_html, verdict_text
