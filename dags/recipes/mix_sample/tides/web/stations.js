// This file is auto-generated from the survey's list. Do not edit.
export const stations = ['north pier', 'inner basin', 'bar buoy'];
