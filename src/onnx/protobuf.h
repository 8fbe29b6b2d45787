// protozero, for which a field of the wrong wire type is bad input and not a bug.
#pragma once

#define protozero_assert(condition) ((condition) ? void() : throw protozero::exception())
#include <protozero/exception.hpp>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
