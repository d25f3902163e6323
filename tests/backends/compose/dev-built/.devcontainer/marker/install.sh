#!/bin/sh
touch /marked
